"""What the files promise a compiler, and a caller in each language."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.derive.standalone.drivers import DEGENERATE, NATIVE, STRICT, need
from tests.derive.standalone.engines import text

RELEASED = Path(__file__).parents[2] / "released"
OLD_PROGRAM = """
#include "drift.h"
#include "line.c"
int main(void)
{
    const float x[][DRIFT_PREDICTORS] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}}, y[] = {3, 4, 5, 10};
    drift_state state, empty;
    drift_model model;
    drift_init(&state);
    drift_init(&empty);
    for (int i = 0; i < DRIFT_TERMS + 1; i++) drift_update(&state, x[i], y[i]);
    drift_merge(&state, &empty);
    const drift_status status = drift_solve(&state, &model);
    if (status != DRIFT_OK || status == DRIFT_NOT_FINITE || model.params[DRIFT_PARAMS - 1] < 3.99f) return 1;
    fit_state line;
    fit_model fit;
    fit_init(&line);
    fit_update(&line, 0, 1);
    if (fit_solve(&line, &fit) != FIT_DEGENERATE) return 2;
    fit_update(&line, 2, 5);
    if (fit_solve(&line, &fit) != FIT_OK) return 3;
    return fit_predict(&fit, 3) != 7 || drift_predict(&model, x[3]) < 9.99f;
}
"""


def run(command, folder, source=None):
    need(command[0])
    return subprocess.run(command, cwd=folder, input=source, text=True, capture_output=True)


def succeeds(command, folder, source=None):
    result = run(command, folder, source)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_program_written_for_the_released_files_runs_on_new_ones(tmp_path):
    (tmp_path / "drift.h").write_text(
        text("c", predictors=3, name="drift", dtype="float32", output="drift.h")
    )
    (tmp_path / "line.c").write_text(text("c"))
    for folder in (RELEASED, tmp_path):
        succeeds(
            ["gcc", "-std=c99", *STRICT, f"-I{folder}", "-o", tmp_path / "old", "-xc", "-"],
            folder,
            OLD_PROGRAM,
        )
        assert subprocess.run(tmp_path / "old").returncode == 0


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11", "clang++ -xc++ -std=c++20"])
def test_headers_with_two_prefixes_serve_two_source_files_of_c_or_cpp(compiler, tmp_path):
    for name, options in (("drift", {"stderr": True}), ("gain", {"form": "welford", "predictors": 2})):
        source = text("c", name=name, output=f"{name}.h", **options)
        assert not re.search(r"\bfit_|\bFIT_", source)
        (tmp_path / f"{name}.h").write_text(source)
    includes = '#include "drift.h"\n#include "gain.h"\n#include "drift.h"\n'
    (tmp_path / "other.c").write_text(includes)
    main = (
        "int main(void) { drift_state s; drift_model m; drift_init(&s); return (int)drift_solve(&s, &m); }\n"
    )
    (tmp_path / "main.c").write_text(includes + main)
    succeeds([*compiler.split(), *STRICT, "main.c", "other.c"], tmp_path)
    assert subprocess.run(tmp_path / "a.out").returncode == DEGENERATE


def test_no_product_of_the_callers_is_fused_into_the_sums_of_many_rows(tmp_path):
    """Unrolled and inlined, the arrays could vanish, and each product reach a sum unrounded."""
    main = """
        static volatile double ticks[8] = {1, 2, 4, 7, 8, 11, 13, 19};
        __attribute__((noinline, flatten)) static void at_once(fit_state *state)
        {
            double x[8], y[8];
            fit_init(state);
            for (int i = 0; i < 8; i++) x[i] = (1.7e9 + ticks[i]) * 0.1, y[i] = (1.7e9 + ticks[7 - i]) * 0.3;
            fit_update_rows(state, x, y, 8);
        }
        int main(void)
        {
            fit_state state;
            fit_model first, second;
            at_once(&state);
            if (fit_solve(&state, &first)) return 1;
            fit_init(&state);
            for (int i = 0; i < 8; i++) {
                const volatile double x = (1.7e9 + ticks[i]) * 0.1, y = (1.7e9 + ticks[7 - i]) * 0.3;
                fit_update(&state, x, y);
            }
            if (fit_solve(&state, &second)) return 1;
            return fit_abs(first.params[1] - second.params[1]) > first.bound[1] + second.bound[1];
        }
    """
    flags = f"-O3 {NATIVE} -fno-tree-vectorize --param max-completely-peeled-insns=9000"
    succeeds(["gcc", *flags.split(), "-xc", "-"], tmp_path, text("c", output="fit.h") + main)
    assert subprocess.run(tmp_path / "a.out").returncode == 0


@pytest.mark.parametrize("flags", ["gcc -ffast-math", "clang -Ofast", "gcc -funsafe-math-optimizations"])
def test_c_refuses_to_compile_where_arithmetic_is_reordered(flags, tmp_path):
    result = run([*flags.split(), "-fsyntax-only", "-xc", "-"], tmp_path, text("c"))
    assert result.returncode and "in the order written" in result.stderr


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize(
    "options",
    [{"dtype": "float32", "forget": True, "stderr": True}, {"predictors": 12, "ridge": True, "forget": True}],
    ids=str,
)
def test_c_links_for_a_cortex_m4_with_no_library_but_the_compilers(level, options, tmp_path):
    source = text("c", **options)
    chip = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-nostdlib", "-efit_solve"]
    succeeds(["arm-none-eabi-gcc", level, *chip, *STRICT, "-xc", "-", "-lgcc"], tmp_path, source)
    if "dtype" in options:
        assert "double" not in source
        assert "__aeabi_d" not in succeeds(["arm-none-eabi-nm", "a.out"], tmp_path)


def test_rust_needs_no_std_and_no_unsafe(tmp_path):
    (tmp_path / "fit.rs").write_text(text("rust", dtype="float32", stderr=True, forget=True))
    crate = "#![no_std]\n#![forbid(unsafe_code)]\nmod fit;\npub fn f() { fit::State::new(); }"
    (tmp_path / "lib.rs").write_text(crate)
    succeeds(
        ["rustc", "--crate-type=lib", "--emit=metadata", "--edition=2021", "-Dwarnings", "lib.rs"], tmp_path
    )


def test_javascript_refuses_what_is_no_number_before_it_adds_anything(tmp_path):
    (tmp_path / "fit.mjs").write_text(text("js"))
    script = """
        import { State } from "./fit.mjs";
        const state = new State();
        const calls = [["update", "1", 2], ["update", new Date(), 2], ["update", 1, null], ["update", 1],
                       ["updateRows", 1, 2], ["updateRows", [1, 2, "3"], [1, 2, 3]],
                       ["updateRows", [1, 2], [1]]];
        for (const [name, ...values] of calls)
            try { state[name](...values); } catch (e) { console.log(e.name); }
        state.updateRows(Float64Array.of(0, 1), [1, 3]);
        console.log(state.count, ...state.solve().params);
    """
    printed = succeeds(["node", "--input-type=module"], tmp_path, script).split()
    assert printed == [*["TypeError"] * 6, "RangeError", "2", "1", "2"]
