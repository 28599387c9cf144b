class Refused(Exception):
    """An act that was not carried out, with every reason in words for the person who asked."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class FieldRefused(Refused):
    """A refusal that one input is to blame for, so that a form or a file can point at it."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field
