# Nothing is declared: the module is compiled for its small functions, which run once for each element.
