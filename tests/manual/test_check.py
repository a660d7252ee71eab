"""Shows that the checker notices each kind of mistake.

EKSTEP=target/debug/ekstep python3 -B -m unittest discover -s tests/manual
"""

import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

SKIP = "<!-- check: skip, it needs an account -->\n"
STACK = """# ekstep.yaml
stack: shop
resources:
  Key: { type: AWS.KMS.Key, props: { description: 1.30 } }
"""


def block(language: str, text: str) -> str:
    return f"```{language}\n{text.strip()}\n```\n"


class Checker(unittest.TestCase):
    def check(self, text: str, code: int) -> str:
        with TemporaryDirectory() as folder:
            page = Path(folder) / "page.md"
            page.write_text(text)
            command = [sys.executable, "-B", str(Path(__file__).with_name("check.py")), str(page)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((result.returncode, result.stderr), (code, ""), result.stdout)
        return result.stdout

    def assert_passes(self, text: str) -> None:
        self.check(text, code=0)

    def assert_fails(self, text: str, *parts: str) -> None:
        report = self.check(text, code=1)
        for part in parts:
            self.assertIn(part, report)

    def test_an_excerpt_is_merged_and_applied_after_the_question(self) -> None:
        excerpt = "resources: { Key: { props: { rotation: false } } }"
        shown = "$ ekstep apply\n…description: …1.30…\n    rotation: false\n… [y/N] y\nDone: …"
        self.assert_passes(block("yaml", STACK) + block("yaml", excerpt) + block("console", shown))

    def test_variables_and_the_folder_carry_over(self) -> None:
        shown = "$ echo $NAME\nshop\n$ ls\nquickstart.yaml"
        self.assert_passes(block("sh", "export NAME=shop; cd examples") + block("console", shown))

    def test_wrong_output_is_reported_with_the_real_one(self) -> None:
        page = block("console", "$ echo real\nshown")
        self.assert_fails(page, "page.md:2: $ echo real", "shown", "| real")

    def test_output_in_the_wrong_order_fails(self) -> None:
        self.assert_fails(block("console", "$ seq 2\n2\n1"), "not in this order")

    def test_a_command_fails_only_where_the_page_shows_that(self) -> None:
        self.assert_passes(block("console", "$ false\n$ echo $?\n1\n$ ekstep nap\nerror: …"))
        self.assert_fails(block("console", "$ false"), "exits with 1")
        self.assert_fails(block("console", "$ true\n$ echo $?\n2"), "exits with 0")
        self.assert_fails(block("sh", "false\ntrue"), "exits with 1")

    def test_a_skipped_block_is_not_run(self) -> None:
        script = "A=b ekstep state list -f gone.yaml --time-scale 2 | grep --count x\nfalse"
        self.assert_passes(SKIP + block("sh", script))

    def test_a_bad_flag_fails_in_a_skipped_block(self) -> None:
        self.assert_fails(SKIP + block("sh", "ekstep plan \\\n  --yes"), "no flag --yes")
        self.assert_fails(SKIP + block("console", "$ ekstep state nap"), "no command `nap`")

    def test_a_bad_command_fails_in_prose(self) -> None:
        self.assert_fails("Run `ekstep validate`.", "no command `validate`")

    def test_an_invalid_stack_file_fails(self) -> None:
        self.assert_fails(block("yaml", STACK.replace("description", "colour")), "colour")

    def test_an_invalid_excerpt_fails(self) -> None:
        self.assert_fails(block("yaml", "Key: { type: AWS.KMS.Key }"), "refuses this stack file")

    def test_a_valid_stack_file_fails_if_it_is_marked_invalid(self) -> None:
        self.assert_fails("<!-- check: invalid -->\n" + block("yaml", STACK), "accepts it")

    def test_invalid_json_fails(self) -> None:
        self.assert_fails(block("json", "{ … }"), "invalid JSON")

    def test_a_broken_link_or_anchor_fails(self) -> None:
        self.assert_passes("# The `plan`, again\n[a](#the-plan-again) [b](page.md#the-plan-again)")
        self.assert_fails("# Plan\n[a](page.md#apply)", "page.md:2", "no such heading")
        self.assert_fails("[a](gone.md)", "no such file")

    def test_an_unknown_marker_or_language_fails(self) -> None:
        self.assert_fails("<!-- check: skip -->\n" + block("sh", "true"), "unknown marker")
        self.assert_fails(SKIP + "Text.\n" + block("sh", "true"), "no block follows")
        self.assert_fails(block("bash", "true"), "the language of a block")
