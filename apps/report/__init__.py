"""One page that shows which rumours are disputed and which are growing."""

from pointproc.apps.report.demo import simulate_rumours, write_demo_report
from pointproc.apps.report.findings import Findings, assess
from pointproc.apps.report.page import write_report

__all__ = ["Findings", "assess", "simulate_rumours", "write_demo_report", "write_report"]
