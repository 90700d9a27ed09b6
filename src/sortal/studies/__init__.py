"""The experiments of Li and Yang (2003) and of the UC Davis project (2017), one module each."""
