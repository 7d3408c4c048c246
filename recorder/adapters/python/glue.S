// The text of glue.py.
	.section .rodata
	.globl halfdone_python_glue
	.hidden halfdone_python_glue
halfdone_python_glue:
	.incbin HALFDONE_PYTHON_GLUE
	.byte 0

	.section .note.GNU-stack, "", @progbits
