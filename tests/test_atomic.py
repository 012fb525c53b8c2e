import stat

import pytest

from alframe.atomic import write_whole


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444], ids=oct)
def test_a_rewritten_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "page.html").write_text("old")
    path.chmod(mode)
    write_whole(path, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)
