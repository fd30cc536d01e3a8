# Each NAME is a file test_NAME.py, and one test to Meson.
e2e_tests = [
]
