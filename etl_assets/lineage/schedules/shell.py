"""Reads a shell command for the Kettle and SQL files that it starts. Nothing is run.

Commands carry passwords, so only the names of files ever leave this module.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from pathlib import Path, PurePosixPath

from etl_assets.errors import UsageError
from etl_assets.lineage.model import Unresolved
from etl_assets.lineage.schedules.text_file import is_file, read_text
from etl_assets.lineage.schedules.timing import Finding, Launch

KETTLE = re.compile(r"(kitchen|pan)\.(sh|bat)", re.IGNORECASE)
KETTLE_OPTION = re.compile(r"(?:--?|/)(file|job|trans|dir)(?:[=:](.*))?", re.IGNORECASE)
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\}|([@*]))")
# The usual spellings of "this script's folder", innermost first.
OWN_FOLDER = re.compile(
    r"""(?:\$\(|`)\s*dirname\s+"?(?:\$0|\$\{0\}|\$\{?BASH_SOURCE(?:\[0\])?\}?"""
    r"""|\$\((?:readlink\s+-\w|realpath)\s+"?\$0"?\))"?\s*[)`]"""
)
PRINTED_FOLDER = re.compile(r"""\$\(\s*cd\s+([^;&()]+?)\s*(?:;|&&)\s*pwd(?:\s+-P)?\s*\)""")
SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`")
COMMENT_OR_QUOTED = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#[^\n]*""")
HERE_DOCUMENT = re.compile(r"""(?ms)<<-?\s*['"]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$""")
SHEBANG = re.compile(rb"#!.*\b(ba|da|k|z)?sh\b")
SEPARATORS = ";&|()\n"
SHELLS = {"sh", "bash", "dash", "ksh", "zsh", "su", "runuser", "flock"}
SQL_CLIENTS = {"psql", "mysql", "mariadb", "sqlplus", "sqlcmd", "hive", "beeline", "spark-sql"}
# These mention a script without running it.
MENTIONS = re.compile(r"echo|printf|cat|[ep]?grep|pkill|chmod|chown|cp|mv|rm|ls|test|\[\[?|logger")
MAX_DEPTH = 8
MAX_SCRIPTS = 200


@dataclass
class Shell:
    place: str
    # Where to look for a script that is not at the path it has on its own machine.
    copies: Path | None = None
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ""
    depth: int = 0
    # Shared with the shells that this one starts.
    scripts_read: list[str] = field(default_factory=list)

    def read(self, text: str) -> Iterator[Finding]:
        try:
            commands = _commands(text)
        except ValueError:
            yield Unresolved(self.place, "a quotation mark in the command is never closed")
            return
        for words in commands:
            yield from self._command(words)

    def _command(self, written: list[str]) -> Iterator[Finding]:
        words = [part for word in written for part in self._expanded(word)]
        for at, word in enumerate(words):
            program, rest = posixpath.basename(word), words[at + 1 :]
            if assignment := ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = assignment[2]
                continue
            if MENTIONS.fullmatch(program or word):
                return
            if program == "cd":
                self.folder = self._path(rest[0]) if rest else ""
            elif KETTLE.fullmatch(program):
                yield self._kettle(program, rest)
            elif program in SQL_CLIENTS:
                scripts = [re.sub(r"^(--file=|@)", "", w) for w in rest if w.endswith(".sql")]
                yield from (Launch(self.place, self._path(script)) for script in scripts)
            elif program in SHELLS and (inner := _option_c(rest)):
                yield from self._child().read(inner)
            elif word in (".", "source") and rest:
                # A profile that cannot be found only matters if a path needs its variables.
                if rest[0].endswith(".sh") or self._find(self._path(rest[0])):
                    yield from self._script(rest[0], rest[1:], self)
            elif program.endswith(".sh") or (at < 2 and self._is_script(word)):
                yield from self._script(word, rest, self._child())
            else:
                # A user's name, or a program such as nohup or sudo that starts what follows.
                continue
            return

    def _kettle(self, program: str, words: list[str]) -> Finding:
        options = {
            option[1].lower(): option[2] or ("" if following.startswith("-") else following)
            for word, following in pairwise([*words, ""])
            if (option := KETTLE_OPTION.fullmatch(word))
        }
        if file := options.get("file"):
            return Launch(self.place, self._path(file.removeprefix("file://")))
        if name := options.get("job") or options.get("trans"):
            return Launch(self.place, name=name)
        return Unresolved(self.place, f"{program} is given no file, job or transformation")

    def _script(self, word: str, arguments: list[str], shell: "Shell") -> Iterator[Finding]:
        path = self._path(word)
        file = self._find(path)
        if file is None:
            yield Unresolved(self.place, f"the script {path} was not found")
        elif self.depth >= MAX_DEPTH or len(self.scripts_read) >= MAX_SCRIPTS:
            yield Unresolved(self.place, f"scripts call one another too deeply to follow {path}")
        else:
            self.scripts_read.append(path)
            try:
                text = read_text(file)
            except UsageError as error:
                yield Unresolved(self.place, str(error))
                return
            if shell is not self:
                shell.variables = {k: v for k, v in shell.variables.items() if not k.isdigit()}
                shell.variables |= {str(at): w for at, w in enumerate([path, *arguments])}
            text = OWN_FOLDER.sub(lambda _: posixpath.dirname(path) or ".", text)
            self.depth += 1
            yield from shell.read(text)
            self.depth -= 1

    def _is_script(self, word: str) -> bool:
        file = self._find(self._path(word)) if "/" in word else None
        with suppress(OSError):
            if file:
                with file.open("rb") as content:
                    return bool(SHEBANG.match(content.read(80)))
        return False

    def _child(self) -> "Shell":
        return replace(self, variables=dict(self.variables), depth=self.depth + 1)

    def _find(self, path: str) -> Path | None:
        parts = PurePosixPath(path.lstrip("/")).parts
        places = [Path(path)] if path.startswith("/") else []
        if self.copies:
            places += [self.copies.joinpath(*parts[at:]) for at in range(len(parts))]
        return next(filter(is_file, places), None)

    def _path(self, word: str) -> str:
        word = re.sub("^~(?=/|$)", lambda _: self.variables.get("HOME", "~"), word)
        return posixpath.normpath(posixpath.join(self.folder, word.replace("\\", "/")))

    def _expanded(self, word: str) -> list[str]:
        if word in ("$@", "$*"):
            return [v for k, v in self.variables.items() if k.isdigit() and k != "0"]

        def value(match: re.Match[str]) -> str:
            return self.variables.get(match[1] or match[2], match[3] or match[0])[:4096]

        text = VARIABLE.sub(value, word)
        # A variable that stands alone may hold a whole command.
        return text.split() if VARIABLE.fullmatch(word) and " -" in text else [text]


def _option_c(words: list[str]) -> str | None:
    return next((text for flag, text in pairwise(words) if re.fullmatch("-[a-z]*c", flag)), None)


def _commands(text: str) -> list[list[str]]:
    text = HERE_DOCUMENT.sub(r"\2", text.replace("\\\n", " "))
    text = COMMENT_OR_QUOTED.sub(lambda match: match[1] or "", text)
    text = SUBSTITUTION.sub("${command}", PRINTED_FOLDER.sub(r"\1", text))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=f"{SEPARATORS}<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    # What is written to is no input, even if it is called x.sql.
    words = [word for before, word in pairwise(["", *lexer]) if before not in (">", ">>")]
    parts = groupby(words, key=lambda word: bool(word) and not word.strip(SEPARATORS))
    return [list(command) for is_separator, command in parts if not is_separator]
