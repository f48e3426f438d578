"""Each formula and recurrence, stated once."""

from derive.forms.form import Form, Formula

__all__ = ["Form", "Formula", "all_forms", "find_form"]


def all_forms() -> dict[str, Form]:
    """The first call imports SymPy and derives them."""
    from derive.forms import lines, matrices

    return {form.name: form for form in (*lines.FORMS, *matrices.FORMS)}


def find_form(name: str) -> Form:
    forms = all_forms()
    if name not in forms:
        raise ValueError(f"there is no form {name!r}; choose one of {', '.join(forms)}")
    return forms[name]
