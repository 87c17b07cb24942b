"""Training and decoding at sizes past those of the benchmark systems."""

import os
import subprocess
import threading
import time
from itertools import islice

import numpy as np
from decoding import NARROW_SEARCH, tuned_on_list
from generated import write_corpus
from harness import CORES, MOSESPLUG, System, corpus_options, megabytes

from mosesplug.formats.files import read_lines, split_words
from mosesplug.models.summary import summarise
from mosesplug.moses.decoder import find_moses

FIRST_UPDATES = 1000
DECODED_SENTENCES = 100_000
_DECODED_WORDS = 4


def small_task(system: System) -> dict[str, str]:
    """The whole default schedule, at the size of the paper's small task."""
    corpus, model = write_corpus(system.work / "small", 140_000, 20, 50_000), system.model("small")
    cost = system.mosesplug("train", *corpus_options(corpus), "--output", model)
    facts = f"{summarise(model)['epochs']} epochs on {CORES} cores"
    return {"140,000 pairs": f"{facts}: {cost.seconds / 60:.1f} min, {cost.megabytes:.0f} MB"}


def large_task(system: System) -> dict[str, str]:
    """Stops the run once a checkpoint shows enough updates."""
    import torch

    corpus = write_corpus(system.work / "large", 4_000_000, 20, 200_000)
    checkpoint = system.work / "large.model.checkpoint"
    checkpoint.unlink(missing_ok=True)
    command = [*MOSESPLUG, "train", *corpus_options(corpus), "--output", system.model("large")]
    started, progress = time.perf_counter(), {"updates": 0, "seconds": 0.0}
    with subprocess.Popen(list(map(str, command))) as process:
        while progress["updates"] < FIRST_UPDATES:
            time.sleep(3)
            if process.poll() is not None:
                raise SystemExit("training ended too soon")
            if checkpoint.exists():
                progress = torch.load(checkpoint, mmap=True)["progress"]
        peak = megabytes(process.pid, "VmHWM")
        process.terminate()
    preparing = time.perf_counter() - started - progress["seconds"]
    for path in (*corpus, checkpoint):
        path.unlink()
    updates = f"{progress['updates']} updates in {progress['seconds']:.0f} s"
    return {"4 million pairs": f"{preparing:.0f} s to prepare, {updates}, {peak:.0f} MB"}


def long_run(system: System) -> dict[str, str]:
    """Random stretches of the test source. They are fed as needed, or Moses would queue them."""
    words = split_words(b" ".join(read_lines(system.source("test"))))
    starts = np.random.default_rng(0).integers(len(words) - _DECODED_WORDS, size=DECODED_SENTENCES)
    command = [str(find_moses()), "-f", str(tuned_on_list(system)), "-v", "0", *NARROW_SEARCH]
    room, rows = threading.Semaphore(100), {}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdin is not None and process.stdout is not None

        def feed(pipe: int) -> None:
            for start in starts:
                room.acquire()
                os.write(pipe, b" ".join(words[start : start + _DECODED_WORDS]) + b"\n")

        threading.Thread(target=feed, args=[process.stdin.fileno()], daemon=True).start()
        for count, _ in enumerate(islice(process.stdout, DECODED_SENTENCES), 1):
            room.release()
            if count in (DECODED_SENTENCES // 10, DECODED_SENTENCES // 2, DECODED_SENTENCES):
                rows[f"MB after {count:,} sentences"] = f"{megabytes(process.pid, 'VmRSS'):.0f}"
    return rows
