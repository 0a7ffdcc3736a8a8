"""Random programs, on which NumPy, the interpreter and compiled code must agree.

`pytest tests/property --seeds 100:400` runs other seeds than CI does.
`python -m property FAMILY SEED`, with tests/ on the path, shrinks a program that fails.
`python -m property.campaign LOG COUNT` runs many cheaply, and groups their failures.
"""
