"""Runs the commands of a `console` block, and compares their output with what the block shows."""

import re
from dataclasses import dataclass, field

from page import Block, Failure
from shell import Result, Shell

HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *['"]?(\w+)""")


@dataclass
class Command:
    line: int
    script: str
    shown: list[str] = field(default_factory=list)

    def is_unfinished(self) -> bool:
        document = HERE_DOCUMENT.search(self.script)
        if document and not self.script.endswith(f"\n{document[1]}"):
            return True
        return self.script.endswith("\\")


def commands_of(block: Block) -> list[Command]:
    commands: list[Command] = []
    for number, line in enumerate(block.text.splitlines(), start=block.line + 1):
        if commands and commands[-1].is_unfinished():
            commands[-1].script += "\n" + line
        elif line.startswith("$ "):
            commands.append(Command(number, line.removeprefix("$ ")))
        elif not commands:
            raise Failure(number, "a `console` block must start with `$ ` and a command")
        elif line.strip():
            commands[-1].shown.append(line.rstrip())
    return commands


def run_console(shell: Shell, block: Block) -> None:
    commands = commands_of(block)
    while commands:
        command = commands.pop(0)
        result = shell.run(command.line, command.script)
        if commands and commands[0].script == "echo $?":
            is_expected = commands.pop(0).shown == [str(result.code)]
        else:
            shows_error = any(line.startswith("error") for line in command.shown)
            is_expected = shows_error == (result.code != 0)
        if not is_expected:
            message = f"$ {command.script}\nexits with {result.code}, unlike on the page"
            raise Failure(command.line, message, result.output)
        compare(command, result)


def compare(command: Command, result: Result) -> None:
    remaining = iter(result.output.splitlines())
    for shown in command.shown:
        if shown.strip() == "…":
            continue
        pattern = re.compile(".*".join(map(re.escape, shown.split("…"))))
        if not any(pattern.fullmatch(line.rstrip()) for line in remaining):
            message = (
                f"$ {command.script}\ndoes not print this line, or not in this order:\n{shown}"
            )
            raise Failure(command.line, message, result.output)
