"""The main job in miniature, with no Moses: train, rescore, tune, and compare BLEU."""

import subprocess
import sys
import tempfile
from pathlib import Path

from toy import write_data

STEPS = (
    "train --source train.src --target train.tgt --alignment train.align"
    " --hidden 64 --epochs 8 --output toy.model",
    "rescore --model toy.model --source dev.src --nbest dev.nbest --output dev.rescored",
    "tune --nbest dev.rescored --reference dev.tgt --output tuned.weights",
    "rescore --source test.src --nbest test.nbest --best --output before",
    "rescore --model toy.model --source test.src --nbest test.nbest"
    " --weights tuned.weights --best --output after",
    "evaluate --reference test.tgt before after",
)
CAVEAT = "The data is artificial (examples/toy.py), so this gain says nothing about real text."


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="mosesplug-demo-") as directory:
        write_data(Path(directory))
        for step in STEPS:
            print(f"\n$ mosesplug {step}", flush=True)
            command = [sys.executable, "-m", "mosesplug", *step.split()]
            if status := subprocess.run(command, cwd=directory, check=False).returncode:
                sys.exit(status)
    print(f"\n{CAVEAT}")


if __name__ == "__main__":
    main()
