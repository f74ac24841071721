"""Mix design: find a mix that meets a specification, using a fitted run.

``designer.design`` is the entry point. A *tested mix* is a mix of the run's training rows, a
*footprint* is a mix's CO₂ or cost, and the *assured* strength is the model's lower bound.
"""
