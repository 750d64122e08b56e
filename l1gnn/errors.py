"""The exceptions that stand for a user's mistake."""


class L1gnnError(Exception):
    """A problem that the user can fix. Its message names the cause and the remedy."""


class OverBudgetError(L1gnnError):
    """No design of the model can keep the target's budget."""


def check_format(what: object, found: object, supported: int) -> None:
    """Refuse a file whose format version this release does not know."""
    if str(found) != str(supported):
        raise L1gnnError(
            f"{what} has format version {found}, and this l1gnn reads version {supported}; "
            "upgrade l1gnn."
        )
