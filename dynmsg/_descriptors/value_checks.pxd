# No C types: compiling this module makes its closures quicker to call from other compiled code.
