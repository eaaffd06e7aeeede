"""--open: handing a written file to Gephi, or a picture to its viewer."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from browsegraph.core.errors import BrowsegraphError
from browsegraph.write.files import is_stream
from browsegraph.write.formats import Output

GEPHI_VARIABLE = "BROWSEGRAPH_GEPHI"


def can_open(output: Output) -> bool:
    format = output.format
    is_for_gephi = format.name in ("graphml", "gexf", "csv") and format.kind != "node table"
    return (is_for_gephi or format.is_picture) and not is_stream(output.name)


def open_output(output: Output) -> None:
    path = str(Path(output.name).absolute())  # absolute, so that it cannot pass for an option
    try:
        if not output.format.is_picture:
            _start([*gephi_command(output.name), path])
        elif sys.platform == "win32":
            os.startfile(path)
        else:
            _start(["open" if sys.platform == "darwin" else "xdg-open", path])
    except OSError as error:
        raise BrowsegraphError(
            f"Wrote {output.name}, but could not start {error.filename or 'a program for it'}: "
            f"{error.strerror}. Open the file yourself."
        ) from None


def gephi_command(name: str) -> list[str]:
    """The command that starts Gephi. `name` is the file, for the error if there is none."""
    program = os.environ.get(GEPHI_VARIABLE) or shutil.which("gephi") or shutil.which("gephi64")
    program = program or next((str(path) for path in _usual_places() if path.exists()), None)
    if program is None:
        raise BrowsegraphError(
            f"Wrote {name}, but Gephi was not found. Install it from gephi.org, or set "
            f"{GEPHI_VARIABLE} to the program."
        )
    return ["open", "-a", program] if program.rstrip("/").endswith(".app") else [program]


def _usual_places() -> list[Path]:
    places = [Path("/Applications/Gephi.app"), Path.home() / "Applications" / "Gephi.app"]
    for variable in ("ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"):
        if folder := os.environ.get(variable):
            for pattern in ("Gephi*/bin/gephi*.exe", "Programs/Gephi*/bin/gephi*.exe"):
                places += sorted(Path(folder).glob(pattern), key=_version, reverse=True)
    return places


def _version(program: Path) -> tuple[list[int], str]:
    """Versions sort as numbers, since 0.10 is newer than 0.9. The name puts gephi64 above gephi."""
    return [int(part) for part in re.findall(r"\d+", program.parent.parent.name)], program.name


def _start(command: list[str]) -> None:
    quiet = subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
