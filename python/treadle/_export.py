"""What Function.export does around the extension's part."""

import inspect
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

RUNTIME = Path(__file__).with_name("bin") / "libtreadle_standalone_runtime.a"


class Exported(NamedTuple):
    """The files that Function.export wrote."""

    library: Path
    header: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "Exported":
        """For a library named `libNAME.so` or `NAME.so`, the header is `NAME.h`."""
        library = Path(path)
        if library.suffix != ".so":
            raise ValueError(f"the library's path must end in .so, as libheat.so does: {path}")
        if not library.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {library.parent}")
        header = library.with_name(f"{library.stem.removeprefix('lib') or 'lib'}.h")
        if header.exists() and b"#define TREADLE_EXPORTED_FUNCTION_" not in header.read_bytes():
            raise FileExistsError(
                f"the header would replace {header}, which no export wrote: move that, or give the"
                " library another name"
            )
        return cls(library, header)

    def write(self, library: bytes, header: str) -> None:
        """Leaves the old files whole if it fails, and as they are for programs that run them."""
        with tempfile.TemporaryDirectory(dir=self.library.parent) as folder:
            new = Exported(Path(folder, "library"), Path(folder, "header"))
            new.library.write_bytes(library)
            new.header.write_text(header, encoding="utf-8")
            for source, target in zip(new, self, strict=True):
                source.replace(target)


def argument_names(function: Callable[..., Any], count: int, kwargs: dict[str, Any]) -> list[str]:
    """The names that the front end gives to `count` positional arguments and to `kwargs`."""
    names: tuple[str, ...] = ()
    if inspect.isfunction(function):
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
    return [*[*names, "args"][:count], *kwargs]
