// Stands in for Linux: starts the C library, answers the few system calls that it cannot do
// without, and reports the CPU's exceptions.
#include <asm/unistd.h>

#define STACK_TOP 0x400000
#define IDT 0x20000
#define HEAP 0x4000000
#define HEAP_END 0x20000000

  .text
  .globl bare_start
bare_start:
  mov $STACK_TOP, %esp
  mov $13, %eax  // Of x87, SSE, AVX and AVX-512, turn on what this CPU has.
  xor %ecx, %ecx
  cpuid
  and $0xe7, %eax
  xor %ecx, %ecx
  xor %edx, %edx
  xsetbv
  fninit

  mov $0xc0000081, %ecx  // STAR
  xor %eax, %eax
  mov $24, %edx
  wrmsr
  inc %ecx  // LSTAR
  mov $system_call, %eax
  xor %edx, %edx
  wrmsr

  mov $IDT, %edi
  mov $exceptions, %eax
1:mov %eax, 4(%rdi)  // A gate holds the halves of an address apart.
  mov %ax, (%rdi)
  movl $0x8e000018, 2(%rdi)
  movq $0, 8(%rdi)
  add $16, %eax
  add $16, %edi
  cmp $IDT + 32 * 16, %edi
  jb 1b
  lidt idt_pointer

  // No arguments, no environment, and the auxiliary vector.
  push $0
  push $0
  push $random_bytes
  push $25  // AT_RANDOM
  push $4096
  push $6  // AT_PAGESZ
  movzwl __ehdr_start + 56, %eax
  push %rax
  push $5  // AT_PHNUM
  push $__ehdr_start + 64
  push $3  // AT_PHDR
  push $0
  push $0
  push $name
  push $1
  xor %edx, %edx
  jmp _start

  .balign 16
exceptions:
  .set vector, 0
  .rept 32
  mov $vector, %edi
  jmp exception
  .balign 16
  .set vector, vector + 1
  .endr
exception:
  mov %rsp, %rsi  // The frame has five words, or six with an error code, below a 16-byte boundary.
  or $8, %rsi
  mov (%rsi), %rsi
  and $-16, %rsp
  call report_exception
  jmp power_off

// It leaves the caller's stack alone, since the red zone is in use.
system_call:
  mov %rcx, resume
  mov %rdx, %r11
  cmp $__NR_brk, %eax
  je move_break
  cmp $__NR_arch_prctl, %eax
  je set_fs
  cmp $__NR_uname, %eax
  je give_release
  cmp $__NR_write, %eax
  je print
  cmp $__NR_exit_group, %eax
  je power_off
refuse:
  mov $-38, %rax  // ENOSYS
return:
  mov %r11, %rdx
  jmp *resume

move_break:
  lea -HEAP(%rdi), %rax
  cmp $HEAP_END - HEAP, %rax
  ja 1f
  mov %rdi, heap_break
1:mov heap_break, %rax
  jmp return

set_fs:
  cmp $0x1002, %edi  // ARCH_SET_FS
  jne refuse
  mov $0xc0000100, %ecx
  mov %esi, %eax
  xor %edx, %edx
  wrmsr
  xor %eax, %eax
  jmp return

give_release:  // Before 2.36, glibc stops if it cannot tell the kernel's.
  movl $'6' | '.' << 8 | '1' << 16, 130(%rdi)
  xor %eax, %eax
  jmp return

print:
  mov %rdx, %rcx
  mov $0xe9, %edx  // Bochs copies this port to its standard output.
  rep outsb
  sub %r11, %rsi
  mov %r11, %rax
  jmp return

power_off:
  mov $shutdown, %esi
  mov $8, %ecx
  mov $0x8900, %edx
  rep outsb
  hlt

  .data
heap_break: .quad HEAP
resume: .quad 0
idt_pointer:
  .word 32 * 16 - 1
  .quad IDT
random_bytes: .fill 16, 1, 0x5a
name: .asciz "guest"
shutdown: .ascii "Shutdown"

  .section .note.GNU-stack, "", @progbits
