// The name and text of each module in glue/, all ended by NULs.
	.section .rodata
	.globl halfdone_python_glue
	.hidden halfdone_python_glue
halfdone_python_glue:
	.irp name, HALFDONE_PYTHON_GLUE
	.asciz "\name"
	.incbin "\name\().py"
	.byte 0
	.endr
	.byte 0

	.section .note.GNU-stack, "", @progbits
