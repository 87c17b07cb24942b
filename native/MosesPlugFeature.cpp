// mosesplug's adapter. `mosesplug moses install` put it here and will overwrite any edits.
#include "moses/FF/MosesPlugFeature.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "moses/FF/FFState.h"
#include "moses/Hypothesis.h"
#include "moses/InputPath.h"
#include "moses/ScoreComponentCollection.h"
#include "moses/Sentence.h"
#include "moses/TranslationOption.h"
#include "moses/Util.h"

namespace Moses {

namespace {

size_t instances = 0;

struct State : FFState {
  mosesplug_state value;

  size_t hash() const override { return mosesplug_state_hash(&value); }
  bool operator==(const FFState &other) const override {
    return mosesplug_states_equal(&value, &static_cast<const State &>(other).value);
  }
};

void Spell(const Phrase &phrase, FactorType factor, std::string &text) {
  text.clear();
  for (size_t i = 0; i < phrase.GetSize(); ++i) {
    const Factor *word = phrase.GetWord(i)[factor];
    const StringPiece spelling = word ? word->GetString() : StringPiece(UNKNOWN_FACTOR);
    text.append(spelling.data(), spelling.size()).push_back(' ');
  }
}

}  // namespace

// One thread's session, and buffers that save allocating on every call.
struct MosesPlug::Worker {
  explicit Worker(const MosesPlug &feature)
      : close(feature.m_api.close_session),
        scores(feature.GetNumScoreComponents()),
        floats(scores.size()) {
    feature.Check(feature.m_api.open_session(feature.m_model, feature.m_history,
                                             feature.m_cacheMegabytes, &session));
  }
  ~Worker() { close(session); }

  mosesplug_phrase Describe(const MosesPlug &feature, const Phrase &from, const TargetPhrase &to) {
    Spell(from, feature.m_inputFactor, source);
    Spell(to, feature.m_outputFactor, target);
    links.clear();
    // A dropped unknown word keeps its link, though it has no target.
    if (to.GetSize())
      for (const auto &link : to.GetAlignTerm())
        links.insert(links.end(), {int32_t(link.first), int32_t(link.second)});
    return {source.data(), int64_t(source.size()), target.data(), int64_t(target.size()),
            links.data(),  int64_t(links.size())};
  }

  void AddScores(const MosesPlug &feature, ScoreComponentCollection &into) {
    floats.assign(scores.begin(), scores.end());
    into.PlusEquals(&feature, floats);
  }

  int32_t (*const close)(mosesplug_session *);
  mosesplug_session *session = nullptr;
  std::unordered_map<const TranslationOption *, int64_t> options;
  std::string source, target;
  std::vector<int32_t> links;
  std::vector<double> scores;
  std::vector<float> floats;
};

MosesPlug::MosesPlug(const std::string &line)
    : StatefulFeatureFunction(0, line), m_instance(instances++) {
  ReadParameters();
  if (m_path.empty() || m_shim.empty() || m_python.empty() || !GetNumScoreComponents())
    Fail("the feature line needs path=, shim=, python= and num-features=; "
         "`mosesplug moses configure` writes it");
}

void MosesPlug::SetParameter(const std::string &key, const std::string &value) {
  if (key == "path") m_path = value;
  else if (key == "shim") m_shim = value;
  else if (key == "python") m_python = value;
  else if (key == "precision") m_precision = value;
  else if (key == "history") m_history = Scan<int64_t>(value);
  else if (key == "cache") m_cacheMegabytes = Scan<int64_t>(value);
  else if (key == "input-factor") m_inputFactor = Scan<FactorType>(value);
  else if (key == "output-factor") m_outputFactor = Scan<FactorType>(value);
  else StatefulFeatureFunction::SetParameter(key, value);
  if (m_inputFactor >= MAX_NUM_FACTORS || m_outputFactor >= MAX_NUM_FACTORS)
    Fail(key + "=" + value + " is past the factors that this Moses was built for");
}

void MosesPlug::Load(AllOptions::ptr const &options) {
  m_options = options;
  CheckOptions(*options);
  Connect();
  mosesplug_model_info info;
  Check(m_api.open_model(m_path.c_str(), m_precision.c_str(), &m_model, &info));
  if (size_t(info.features) != GetNumScoreComponents())
    Fail(m_path + " has " + SPrint(info.features) + " features, but its line says num-features=" +
         SPrint(GetNumScoreComponents()));
  m_linksAreFine = !info.needs_links;
  // Translations given in XML never have links, and cannot be told from table entries.
  if (options->input.xml_policy != XmlPassThrough) m_entriesToBeSure = 100;
}

void MosesPlug::CheckOptions(const AllOptions &options) const {
  if (is_syntax(options.search.algo))
    Fail("chart decoding is not supported; use -search-algorithm 0 or 1");
  if (options.input.input_type != SentenceInput)
    Fail("lattices and confusion networks are not supported; use plain sentences (-inputtype 0)");
  if (options.search.algo == Normal && options.search.UseEarlyDiscarding())
    Fail("with -early-discarding-threshold, Moses' normal search scores no stateful feature; "
         "remove that option");
  const std::vector<FactorType> &factors = options.input.factor_order;
  if (std::find(factors.begin(), factors.end(), m_inputFactor) == factors.end())
    Fail("input-factor=" + SPrint(m_inputFactor) + " is not among the [input-factors]");
}

void MosesPlug::Connect() {
  if (!getauxval(AT_BASE))  // the address of the dynamic linker
    Fail("a static Moses cannot load Python; rebuild it without --static, "
         "or use `mosesplug moses wrap`");
  void *shim = dlopen(m_shim.c_str(), RTLD_NOW), *connect = nullptr;
  if (!shim || !(connect = dlsym(shim, "mosesplug_connect")))
    Fail(std::string("cannot open the shim (") + dlerror() +
         "); run `mosesplug moses configure` again");
  char message[MOSESPLUG_MESSAGE_SIZE];
  if (reinterpret_cast<mosesplug_connect_function *>(connect)(MOSESPLUG_INTERFACE, m_python.c_str(),
                                                              &m_api, message) != MOSESPLUG_OK)
    Fail(message);
}

void MosesPlug::EvaluateInIsolation(const Phrase &source, const TargetPhrase &target,
                                    ScoreComponentCollection &,
                                    ScoreComponentCollection &estimates) const {
  // Unknown words prove nothing: Moses links them itself.
  if (!m_linksAreFine && target.GetSize() && !target.GetWord(0).IsOOV()) {
    if (target.GetAlignTerm().GetSize()) m_linksAreFine = true;
    else ++m_linklessEntries;
  }
  Worker &worker = ThisWorker();
  const mosesplug_phrase phrase = worker.Describe(*this, source, target);
  Check(m_api.estimate(worker.session, &phrase, worker.scores.data()));
  worker.AddScores(*this, estimates);
}

const FFState *MosesPlug::EmptyHypothesisState(const InputType &input) const {
  if (!m_linksAreFine && m_linklessEntries >= m_entriesToBeSure)
    Fail("the phrase table has no word alignments; build it with train-model.perl's default "
         "alignments, without -no-word-alignment, and keep them when you binarise it");
  Worker &worker = ThisWorker();
  worker.options.clear();
  Spell(static_cast<const Sentence &>(input), m_inputFactor, worker.source);
  State *state = new State;
  Check(m_api.begin(worker.session, worker.source.data(), worker.source.size(), &state->value));
  return state;
}

FFState *MosesPlug::EvaluateWhenApplied(const Hypothesis &hypothesis, const FFState *before,
                                        ScoreComponentCollection *scores) const {
  Worker &worker = ThisWorker();
  const TranslationOption &option = hypothesis.GetTranslationOption();
  auto known = worker.options.find(&option);
  if (known == worker.options.end()) {  // most options are never applied, so prepare on first use
    known = worker.options.emplace(&option, 0).first;
    const mosesplug_phrase phrase =
        worker.Describe(*this, option.GetInputPath().GetPhrase(), option.GetTargetPhrase());
    Check(m_api.prepare(worker.session, &phrase, option.GetStartPos(), &known->second));
  }
  State *after = new State;
  Check(m_api.extend(worker.session, &static_cast<const State *>(before)->value, known->second,
                     hypothesis.IsSourceCompleted(), worker.scores.data(), &after->value));
  worker.AddScores(*this, *scores);
  return after;
}

FFState *MosesPlug::EvaluateWhenApplied(const ChartHypothesis &, int,
                                        ScoreComponentCollection *) const {
  Fail("chart decoding is not supported");
}

void MosesPlug::CleanUpAfterSentenceProcessing(ttasksptr const &) {
  Check(m_api.end(ThisWorker().session));
}

MosesPlug::Worker &MosesPlug::ThisWorker() const {
  static thread_local std::vector<std::unique_ptr<Worker>> workers(instances);
  if (!workers[m_instance]) workers[m_instance].reset(new Worker(*this));
  return *workers[m_instance];
}

void MosesPlug::Check(int32_t status) const {
  if (status != MOSESPLUG_OK) Fail(m_api.message());
}

// Nothing catches an exception on a worker thread, where it would end in a core dump.
void MosesPlug::Fail(const std::string &message) const {
  static std::mutex firstFailure;
  firstFailure.lock();
  std::cerr << "\nmosesplug: error: " << GetScoreProducerDescription() << ": " << message
            << std::endl;
  std::_Exit(EXIT_FAILURE);
}

}  // namespace Moses
