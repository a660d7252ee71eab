"""Writes the `yaml` blocks of a page as files, and has ekstep check those that are stack files.

Excerpts are merged as YAML nodes, not as Python values, which would turn `1.30` into `1.3`.
"""

import re
import shlex
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from page import Block, Failure, Mode
from shell import Shell

DEFAULT_FILE = "ekstep.yaml"
FILE_NAME = re.compile(r"# ((?:\.?[\w-]+/)*[\w.-]+\.ya?ml)\n")
EMPTY_STACK = "stack: manual"
# ekstep refuses a stack without resources, but an excerpt need not show any.
ANY_RESOURCE = "resources: { Placeholder: { type: AWS.KMS.Key } }"


def check_yaml(shell: Shell, block: Block) -> None:
    try:
        if name := FILE_NAME.match(block.text):
            check_file(shell, block, shell.folder / name[1])
        else:
            check_excerpt(shell, block)
    except yaml.YAMLError as error:
        raise Failure(block.line, "this is not valid YAML", str(error)) from None


def check_file(shell: Shell, block: Block, path: Path) -> None:
    if block.markers.mode is not Mode.ALONE:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.text)
    if path.name == DEFAULT_FILE or re.search(r"^stack:", block.text, re.MULTILINE):
        validate(shell, block, block.text, path.parent)
    else:
        list(yaml.compose_all(block.text))


def check_excerpt(shell: Shell, block: Block) -> None:
    excerpt = yaml.compose(block.text)
    if not isinstance(excerpt, yaml.MappingNode):
        raise Failure(block.line, "an excerpt needs the top-level keys of a stack file")
    path = shell.folder / DEFAULT_FILE
    is_alone = block.markers.mode is Mode.ALONE
    base = EMPTY_STACK if is_alone or not path.exists() else path.read_text()
    stack = merge(yaml.compose(base), excerpt)
    if not is_alone:
        path.write_text(yaml.serialize(stack))
    if all(key.value != "resources" for key, _ in stack.value):
        stack = merge(stack, yaml.compose(ANY_RESOURCE))
    validate(shell, block, yaml.serialize(stack), shell.folder)


def merge(base: yaml.Node, excerpt: yaml.Node) -> yaml.Node:
    """Maps merge, a key with no value is removed, and any other value replaces the old one."""
    if not isinstance(base, yaml.MappingNode) or not isinstance(excerpt, yaml.MappingNode):
        return excerpt
    changes = {key.value: value for key, value in excerpt.value}
    old_keys = {key.value for key, _ in base.value}
    pairs = []
    for key, value in base.value:
        if key.value not in changes:
            pairs.append((key, value))
        elif not changes[key.value].tag.endswith(":null"):
            pairs.append((key, merge(value, changes[key.value])))
    pairs += [(key, value) for key, value in excerpt.value if key.value not in old_keys]
    return yaml.MappingNode(base.tag, pairs)


def validate(shell: Shell, block: Block, text: str, folder: Path) -> None:
    """The copy goes into `folder`, because the paths in a stack file start there."""
    copy = folder / "checked.yaml"
    copy.write_text(text)
    result = shell.run(block.line, f"ekstep check -f {shlex.quote(str(copy))}")
    copy.unlink()
    if block.markers.mode is Mode.INVALID:
        if result.code == 0:
            raise Failure(block.line, "this is marked `invalid`, but `ekstep check` accepts it")
    elif result.code != 0:
        raise Failure(block.line, "`ekstep check` refuses this stack file", result.output)
