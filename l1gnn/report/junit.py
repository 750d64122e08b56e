"""Co-simulation's checks as JUnit XML, which CI servers display."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from l1gnn.report.verification import Check

JUNIT = "junit.xml"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a tool's log may hold these; XML cannot


def junit_xml(model: str, checks: Sequence[Check]) -> bytes:
    """A test case for each check. It holds no time, so that equal builds give equal files."""
    failed = sum(bool(check.failures) for check in checks)
    counts = {"tests": str(len(checks)), "failures": str(failed), "errors": "0"}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=model)
    for check in checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"{model}.{check.form}", name=check.scenario
        )
        if messages := [_CONTROL.sub("", message) for message in check.failures]:
            ElementTree.SubElement(case, "failure", message=messages[0]).text = "\n".join(messages)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)) + b"\n"
