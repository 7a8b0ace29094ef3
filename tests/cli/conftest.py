import sys
from types import SimpleNamespace

import pytest

from geotbr.cli import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `geotbr` in an empty folder, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["geotbr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
