"""A solver in C99: its interface, and the frame around the statements of `c_line` or `c_columns`."""

import textwrap
from string import Template

from derive.codegen import c_columns, c_line
from derive.codegen.catalogue import header
from derive.codegen.request import LINE, MAX_DEGREE, MAX_PREDICTORS, Request
from derive.codegen.scalars import TOLERANCE
from derive.forms import Form

MAX_FLOAT32_DEGREE = 3  # the pivots of higher powers lie below the tolerance for all data

FRAME = """\
enum {
$constants};

typedef enum {
    ${FIT}_OK = 0,
    ${FIT}_DEGENERATE = 1, /* too few rows, or a column of x that is (nearly) a combination of the others */
    ${FIT}_NOT_FINITE = 2  /* a NaN, an infinity or an overflow; in x these may read as degenerate */
} ${fit}_status;

/* All that is kept of the rows so far. */
typedef struct {
    unsigned long long count;
$state} ${fit}_state;

typedef struct {
    $real params[${FIT}_PARAMS]; /* $order */
$model} ${fit}_model;
$helpers
/* Start with no rows. */
${linkage}void ${fit}_init(${fit}_state *state)
{
    *state = (${fit}_state){0};
}

/* Add one row. */
${linkage}void ${fit}_update(${fit}_state *state, $x, $real y)
{
$update}

/* Add the rows of another state. Either may be empty. */
${linkage}void ${fit}_merge(${fit}_state *state, const ${fit}_state *other)
{
$merge}

/* Fit the rows so far. The model may be used only if this returns ${FIT}_OK. */
${linkage}${fit}_status ${fit}_solve(const ${fit}_state *state, ${fit}_model *model)
{
    if (state->count < ${FIT}_PARAMS) return ${FIT}_DEGENERATE;
$solve
    /* Every other value enters the first parameter, and only a finite number cancels itself. */
    if (model->params[0] - model->params[0] != 0) return ${FIT}_NOT_FINITE;
    return ${FIT}_OK;
}

/* The fitted value at x. */
${linkage}$real ${fit}_predict(const ${fit}_model *model, $x)
{
$predict}
"""
FLAGS = (
    "Compiler flags: -std=c99 or later, and neither -ffast-math nor -Ofast, which reorder the arithmetic and "
    "drop the tests for NaN. Add -ffp-contract=off for the same bits on every machine. It includes nothing and "
    f"allocates nothing. `derive code` writes C for up to {MAX_PREDICTORS} predictors or degree {MAX_DEGREE}."
)
LONG_RUNS = (
    "In float32 each running sum gathers rounding error with every row. Beyond about 100,000 rows, fill one "
    "state for each block of rows and merge them."
)


def render(form: Form, request: Request) -> str:
    model, is_single = request.model, request.dtype == "float32"
    if is_single and model.degree > MAX_FLOAT32_DEGREE:
        raise NotImplementedError(f"float32 is limited to degree {MAX_FLOAT32_DEGREE}; use float64")
    is_line = model == LINE and form.takes == "line"
    blocks = c_line.blocks(form) if is_line else c_columns.blocks(form, model)
    helpers = blocks.pop("helpers", "")
    frame = Template(FRAME).safe_substitute(
        {name: textwrap.indent(block and block.rstrip() + "\n", "    ") for name, block in blocks.items()},
        helpers=helpers,
        x="$real x" if model.predictors == 1 else "const $real x[${FIT}_PREDICTORS]",
    )
    is_header = (request.output or "").endswith(".h")
    if is_header:
        frame = f"#ifndef ${{FIT}}_H\n#define ${{FIT}}_H\n\n{frame}\n#endif\n"
    order = "in rising powers of x" if model.degree > 1 else "in the order of x"
    body = Template(frame).substitute(
        fit=request.name,
        FIT=request.name.upper(),
        real="float" if is_single else "double",
        tolerance=TOLERANCE[request.dtype],
        linkage="static inline " if is_header else "",
        order=f"the intercept, then the {'slope' if model == LINE else f'coefficients {order}'}"
        if model.intercept
        else f"the coefficients {order}",
    )
    return f"{header(form, request, model, '//', FLAGS, *([LONG_RUNS] if is_single else []))}\n{body}"
