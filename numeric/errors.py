"""The one way in which arithmetic gives up."""


class Unconverged(ArithmeticError):
    """The accuracy asked for was not reached."""


# What straight-line code raises on overflow, underflow or a domain error.
BREAKDOWNS = (ArithmeticError, ValueError)
