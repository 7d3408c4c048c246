// What cannot be said in C++: returning from a signal, and switching between stacks.
	.text

#define FUNCTION(name) .globl name; .hidden name; .type name, @function; name:

	// Unwinders know a signal frame by these exact instructions, outside any frame description.
	nop
FUNCTION(halfdone_signal_return)
	movq $15, %rax
	syscall
	ud2

// void halfdone_switch_stack(void** save, void* resume)
FUNCTION(halfdone_switch_stack)
	push %rbp
	push %rbx
	push %r12
	push %r13
	push %r14
	push %r15
	sub $8, %rsp
	stmxcsr (%rsp)
	fnstcw 4(%rsp)
	mov %rsp, (%rdi)
	mov %rsi, %rsp
	ldmxcsr (%rsp)
	fldcw 4(%rsp)
	add $8, %rsp
	pop %r15
	pop %r14
	pop %r13
	pop %r12
	pop %rbx
	pop %rbp
	ret

// void halfdone_enter_program(const greg_t* registers): returns 0 from the clone that they made.
FUNCTION(halfdone_enter_program)
	mov 0(%rdi), %r8
	mov 8(%rdi), %r9
	mov 16(%rdi), %r10
	mov 32(%rdi), %r12
	mov 40(%rdi), %r13
	mov 48(%rdi), %r14
	mov 56(%rdi), %r15
	mov 72(%rdi), %rsi
	mov 80(%rdi), %rbp
	mov 88(%rdi), %rbx
	mov 96(%rdi), %rdx
	mov 120(%rdi), %rsp
	mov 128(%rdi), %rcx
	mov 64(%rdi), %rdi
	xor %eax, %eax
	jmp *%rcx

// void halfdone_call_on_stack(a, b, c, function, stack): a stack of 0 is the current one.
FUNCTION(halfdone_call_on_stack)
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	test %r8, %r8
	cmovnz %r8, %rsp
	call *%rcx
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
