import sacrebleu
import samples


def test_scores_are_sacrebleus_and_the_test_tells_systems_apart(cli, corpus, tmp_path):
    truth = [" ".join(e) for _, e, _ in corpus[:100]]
    other = [" ".join(e[::-1]) for _, e, _ in corpus[:100]]
    poor, good = ([" ".join(e[cut:]) for _, e, _ in corpus[:100]] for cut in (3, 1))
    texts = {"truth": truth, "other": other, "poor": poor, "good": good}
    path = {name: samples.write_lines(tmp_path / name, lines) for name, lines in texts.items()}
    references = ["--reference", path["truth"], "--reference", path["other"]]
    out = cli("evaluate", *references, path["poor"], path["good"], path["poor"]).out
    baseline, better, same = (line.split() for line in out.splitlines()[1:4])
    assert (
        baseline[1] == f"{sacrebleu.corpus_bleu(poor, [truth, other], tokenize='none').score:.2f}"
    )
    assert better[4] == f"{sacrebleu.corpus_chrf(good, [truth, other]).score:.2f}"
    assert (baseline[3], better[3], same[3]) == ("-", "0.001", "1.000")
    assert "nrefs:2" in out
    listed = ["--reference", path["truth"], path["other"]]
    systems = [path["poor"], path["good"], path["poor"]]
    assert cli("evaluate", *listed, "--", *systems).out == out
    assert cli("evaluate", *systems, *listed).out == out
    assert "other is the baseline" in cli("evaluate", *listed, *systems).err
    assert cli("evaluate", *references, path["poor"]).out.splitlines()[1].split() == baseline


def test_unequal_lengths(refused, tmp_path):
    one, two = (samples.write_lines(tmp_path / str(n), ["a"] * n) for n in (1, 2))
    assert "2:2: the files differ in length" in refused("evaluate", "--reference", one, two)
