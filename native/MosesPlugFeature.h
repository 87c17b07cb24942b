// mosesplug's adapter. `mosesplug moses install` put it here and will overwrite any edits.
#pragma once

#include <atomic>
#include <string>

#include "moses/FactorTypeSet.h"
#include "moses/FF/StatefulFeatureFunction.h"
#include "moses/FF/mosesplug.h"

namespace Moses {

// A mosesplug model as a feature. It opens the shim at run time, so Moses links no Python.
class MosesPlug : public StatefulFeatureFunction {
public:
  explicit MosesPlug(const std::string &line);

  void SetParameter(const std::string &key, const std::string &value) override;
  void Load(AllOptions::ptr const &options) override;
  bool IsUseable(const FactorMask &mask) const override { return mask[m_outputFactor]; }

  void EvaluateInIsolation(const Phrase &source, const TargetPhrase &target,
                           ScoreComponentCollection &scores,
                           ScoreComponentCollection &estimates) const override;
  const FFState *EmptyHypothesisState(const InputType &input) const override;
  FFState *EvaluateWhenApplied(const Hypothesis &hypothesis, const FFState *before,
                               ScoreComponentCollection *scores) const override;
  FFState *EvaluateWhenApplied(const ChartHypothesis &, int,
                               ScoreComponentCollection *) const override;
  void CleanUpAfterSentenceProcessing(ttasksptr const &task) override;

private:
  struct Worker;

  void CheckOptions(const AllOptions &options) const;
  void Connect();
  Worker &ThisWorker() const;
  void Check(int32_t status) const;
  [[noreturn]] void Fail(const std::string &message) const;

  std::string m_path, m_shim, m_python;
  std::string m_precision = "int8";
  FactorType m_inputFactor = 0, m_outputFactor = 0;
  int64_t m_history = 3, m_cacheMegabytes = 64;

  const size_t m_instance;
  mosesplug_api m_api;
  mosesplug_model *m_model = nullptr;

  // Table entries seen so far, until one of them has links.
  size_t m_entriesToBeSure = 1;
  mutable std::atomic<size_t> m_linklessEntries{0};
  mutable std::atomic<bool> m_linksAreFine{false};
};

}  // namespace Moses
