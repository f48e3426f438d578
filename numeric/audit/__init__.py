"""Count the correct digits of any least-squares solver, against the exact answer."""

from numeric.audit.calls import AuditError
from numeric.audit.digits import accuracy_grid, correct_digits
from numeric.audit.report import Report
from numeric.audit.run import audit

__all__ = ["AuditError", "Report", "accuracy_grid", "audit", "correct_digits"]
