"""Driving the C host and Moses."""

import subprocess

from samples import link_text


def script_line(source, phrases):
    fields = [" ".join(source)]
    for start, f, e, links in phrases:
        fields += [str(start), " ".join(f), " ".join(e), link_text(links)]
    return "\t".join(fields) + "\n"


def run_host(host, script, models, precision="int8", cache=64, threads=1, env=None):
    arguments = [*host, precision, str(cache), str(threads), *models]
    return subprocess.run(
        arguments, input=script, env=env, capture_output=True, text=True, check=False
    )


def host_rows(*arguments, **options):
    done = run_host(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return [line.split() for line in done.stdout.splitlines()]


def run_moses(moses, ini, lines, *switches):
    text = "".join(line + "\n" for line in lines)
    arguments = [moses, "-f", ini, "-v", "0", *map(str, switches)]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=False)


def moses_output(*arguments):
    done = run_moses(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def features_of(line):
    features = {}
    for token in line.split("|||")[2].split():
        if token.endswith("="):
            values = features[token[:-1]] = []
        else:
            values.append(float(token))
    return features
