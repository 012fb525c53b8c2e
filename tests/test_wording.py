import shutil
import subprocess

import pytest

from alframe.wording import command, printable

NAMES = ["a$(touch x)", "`touch x`", "it's", 'a "b" \\', "\x1b]0;é\x07'\\", "two\nlines", "\u202egnp", "*"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_printed_command_gives_a_shell_its_words_and_a_terminal_no_escape(tmp_path):
    line = command("printf", r"%s\0", *NAMES)
    assert line == printable(line) and "\n" not in line
    printed = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == NAMES
    assert not any(tmp_path.iterdir())
