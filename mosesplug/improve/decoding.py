"""Running a decoder over a dev or test set."""

import contextlib
import subprocess
from pathlib import Path

from tqdm import tqdm

from mosesplug.errors import MosesplugError
from mosesplug.formats.files import open_output
from mosesplug.formats.switches import HYPOTHESES
from mosesplug.improve.inputs import Part
from mosesplug.moses.decoder import LIST_FIELDS, decoder_failure


def decode(
    decoder: Path,
    ini: Path,
    part: Part,
    threads: int,
    output: Path,
    nbest: Path | None = None,
    *,
    hypotheses: int = HYPOTHESES,
) -> None:
    command: list[object] = [decoder, "-f", ini, "-v", 0, "-threads", threads]
    command += ["-input-file", part.source]
    if nbest:
        command += ["-n-best-list", nbest, hypotheses, "distinct", *LIST_FIELDS]
    with contextlib.ExitStack() as stack:
        out = stack.enter_context(open_output(output))
        messages = stack.enter_context(part.source.with_name("decoder.log").open("w+b"))
        process = stack.enter_context(
            subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=messages)
        )
        stack.callback(process.terminate)
        lines = list(tqdm(process.stdout, "decoding", part.size, leave=False, disable=None))
        if process.wait():
            messages.seek(0)
            raise decoder_failure(decoder, process.returncode, messages.read())
        if len(lines) != part.size:
            raise MosesplugError(f"gave {len(lines)} lines for {part.size} sentences", decoder)
        out.writelines(line.strip(b" \n") + b"\n" for line in lines)
