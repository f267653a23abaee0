# simple-git takes a program and one argument, so the rest of the command line, already quoted, comes in a variable.
eval "exec $CODE_MODE_LAUNCH \"\$@\""
