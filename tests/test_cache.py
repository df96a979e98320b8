import pytest

from decima8.host import cache
from decima8.host.errors import ToolError


def test_a_private_folder_stands_in_for_a_path_with_a_space(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_STAND_INS", tmp_path)
    monkeypatch.setenv("DECIMA8_CACHE", str(tmp_path / "plain"))
    assert cache.cache_dir() == tmp_path / "plain"
    monkeypatch.setenv("DECIMA8_CACHE", str(tmp_path / "my cache"))
    folder = cache.cache_dir()
    assert (folder.parent, " " in folder.name, cache.cache_dir()) == (tmp_path, False, folder)
    folder.chmod(0o777)
    with pytest.raises(ToolError, match="not a private folder"):
        cache.cache_dir()
