"""The view description network: its DAG, the arrays that it freezes into, and the library file."""
