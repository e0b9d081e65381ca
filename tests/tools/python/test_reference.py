"""Shell completion and the manual page."""

import re
import shutil
from pathlib import Path

import pytest
from support import cli, run

COMMANDS = ["convert", "inspect", "verify", "export", "predict", "bench", "cache", "serve"]


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("weightmap con", ["convert"]),
        ("weightmap convert m.h5 --dty", ["--dtype"]),
        ("weightmap convert m.h5 --dtype ", ["f16", "bf16", "int8"]),
        ("weightmap predict m.wmap --scale s", ["signed"]),
        ("weightmap serve . --http-p", ["--http-port"]),
        ("weightmap cache w", ["warm"]),
        ("weightmap predict m.wmap -i ", []),
    ],
)
@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_a_shell_completes_commands_options_and_choices(shell, line, offered, tmp_path_factory):
    need(shell)
    script = tmp_path_factory.mktemp("completion") / "script"
    script.write_text(cli("completion", shell).stdout)
    if shell == "bash":
        ask = 'source $0; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _weightmap; printf "%s\\n" "${COMPREPLY[@]}"'
        printed = run("bash", "-c", ask, script, *line.split(" ")).stdout
    else:
        printed = run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line).stdout
    assert sorted(each.split("\t")[0] for each in printed.splitlines() if each) == sorted(offered)


def test_zsh_gets_each_option_as_one_argument():
    need("zsh")
    Path("script").write_text(cli("completion", "zsh").stdout)
    ask = "compdef() {}; _arguments() { print -rl -- $@ }; source ./script; words=(weightmap convert -); CURRENT=3"
    lines = run("zsh", "-fc", ask + "; _weightmap").stdout.splitlines()
    assert "--dtype[Store large float matrices in 16 or 8 bits]:value:(f16 bf16 int8)" in lines
    assert any(line.endswith("as in 'Lambda=x / 255']:value: ") for line in lines)


def test_the_manual_page_has_every_option_of_every_command():
    page = cli("manual").stdout
    sections = dict(re.findall(r"\.SS weightmap (\w+)\n(.*?)(?=\.S[SH] )", page.replace("\\-", "-"), re.S))
    for command in COMMANDS:
        flags = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", cli(command, "--help").stdout, re.M)) - {"--help", "--json"}
        assert flags <= set(re.findall(r"--[\w-]+", sections[command])) and (flags or command in ("inspect", "cache"))
    need("mandoc")
    Path("page.1").write_text(page)
    run("mandoc", "-Tlint", "-Werror", "page.1")
