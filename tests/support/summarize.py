"""Adds JUnit reports up into one line. A report that is missing counts as a failure."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(reports: list[Path]) -> int:
    counts: Counter[str] = Counter()
    for report in reports:
        if report.exists():
            counts.update(outcome(case) for case in ElementTree.parse(report).iter("testcase"))
        else:
            print(f"{report.stem} did not run to its end")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
