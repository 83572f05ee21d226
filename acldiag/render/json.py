"""The report for programs. acldiag/report.schema.json describes it."""

import io
import json

from acldiag.fleet_report import Fleet
from acldiag.report import Report


def render(report: Report | Fleet) -> str:
    """`json.dumps` would hold each token as an object of its own, which more than doubles the memory."""
    text = io.StringIO()
    json.dump(report.to_json(), text, indent=2)
    return text.getvalue() + "\n"
