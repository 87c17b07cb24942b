"""Every figure of docs/performance.md.

MOSES_ROOT names a Moses with the adapter, and RNNLM and FASTER_RNNLM those peers' programs.
What is absent is skipped.
"""

import logging

import commands
import peers
import scale
import search
import width
from harness import parse_arguments, report_by_system

from mosesplug import MosesplugError
from mosesplug.moses.decoder import find_moses

WITH_MOSES = (
    *(search.decoding, search.pop_limits, search.two_threads),
    *(commands.start_up, commands.whole_table, scale.long_run, width.moses_commands),
)
EACH_SYSTEM = (commands.rescoring, peers.scoring_race, peers.training_race)
ONCE = (
    *(commands.arithmetic, scale.small_task, scale.large_task),
    *(width.corpus_commands, width.list_commands, width.odd_lists),
)
PARTS = {part.__name__: part for part in (*WITH_MOSES, *EACH_SYSTEM, *ONCE)}

if __name__ == "__main__":
    systems, names = parse_arguments(__doc__, *PARTS)
    try:
        find_moses()
    except MosesplugError as error:
        logging.warning("skipping the parts that need Moses: %s", error)
        names = [name for name in names if PARTS[name] not in WITH_MOSES]
    for name in names:
        part = PARTS[name]
        once = part in (*ONCE, scale.long_run, width.moses_commands)
        report_by_system(
            name.replace("_", " ").capitalize(), systems[:1] if once else systems, part
        )
        if part is search.pop_limits:
            search.plot(systems, systems[0].work.parent / "decoding.png")
