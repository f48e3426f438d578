"""`numeric audit`."""

import sys
from argparse import Namespace
from tempfile import TemporaryDirectory

from hypothesis.configuration import set_hypothesis_home_dir

from numeric.audit.calls import AuditError, parse_returns
from numeric.audit.run import DTYPES, audit_solver
from numeric.audit.worker import start_worker
from numeric.commands.output import print_json, save_figure


def run(arguments: Namespace) -> bool:
    returns = parse_returns(arguments.returns)
    try:
        with start_worker(arguments.target, arguments.timeout) as worker, TemporaryDirectory() as scratch:
            set_hypothesis_home_dir(scratch)  # or it leaves a cache in the user's folder
            report = audit_solver(
                worker,
                arguments.target,
                returns,
                [arguments.library] if arguments.library else worker.libraries,
                dtypes=[arguments.dtype] if arguments.dtype else DTYPES,
                predictors=arguments.predictors,
                degree=arguments.degree,
                min_digits=arguments.min_digits,
            )
    except AuditError as error:
        print(f"numeric: {arguments.target}: {error}", file=sys.stderr)
        if arguments.json:
            print_json({"function": arguments.target, "passed": False, "error": str(error)})
        return False
    if arguments.json:
        print_json(report.to_dict())
    else:
        print(report)
    if arguments.plot:
        from numeric.audit.figure import plot_report

        save_figure(plot_report(report), arguments.plot)
    return report.passed
