"""Contract tests for a kernel or a baseline of your own. They need no test framework, and take a few seconds."""

from pointproc.testing.contract import ContractError, check_baseline, check_kernel

__all__ = ["ContractError", "check_baseline", "check_kernel"]
