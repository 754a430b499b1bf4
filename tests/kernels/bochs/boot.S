// A boot sector. It copies the rest of the disk to where a static Linux program is linked, maps
// the first GiB onto itself, and enters the program in 64-bit mode.
#define PROGRAM 0x400000
#define ELF_ENTRY (PROGRAM + 24)
#define TABLES 0x10000
#define ATA 0x1f0

  .code16
  .globl _start
_start:
  cli
  cld
  xor %ax, %ax
  mov %ax, %ds
  mov $2, %al  // Address line 20.
  out %al, $0x92
  lgdt gdt_pointer
  mov $0x33, %eax  // Protected mode, with the caches on and a real FPU.
  mov %eax, %cr0
  ljmp $8, $protected

  .code32
protected:
  mov $16, %eax
  mov %eax, %ds
  mov %eax, %es
  mov %eax, %ss

  mov $PROGRAM, %edi
  mov $1, %ebx
next_sectors:
  mov $ATA + 2, %edx
  mov $128, %al
  out %al, %dx
  lea 0xe0000000(%ebx), %eax  // The first drive, by logical block.
  .rept 4
  inc %edx
  out %al, %dx
  shr $8, %eax
  .endr
  inc %edx
  mov $0x20, %al  // READ SECTORS
  out %al, %dx
  mov $128, %esi
next_sector:
  mov $ATA + 7, %edx
1:in %dx, %al
  and $0x88, %al  // Not busy, and has data.
  cmp $0x08, %al
  jne 1b
  mov $ATA, %edx
  mov $256, %ecx
  rep insw
  inc %ebx
  dec %esi
  jnz next_sector
  cmp sectors, %ebx
  jb next_sectors

  mov $TABLES, %edi
  mov %edi, %cr3
  xor %eax, %eax
  mov $3 * 1024, %ecx
  rep stosl
  movl $TABLES + 0x1003, TABLES
  movl $TABLES + 0x2003, TABLES + 0x1000
  mov $TABLES + 0x2000, %edi
  mov $0x83, %eax  // Present, writable, 2 MiB.
1:mov %eax, (%edi)
  add $8, %edi
  add $1 << 21, %eax
  cmp $1 << 30, %eax
  jb 1b

  mov $0x40620, %eax  // PAE, OSFXSR, OSXMMEXCPT and OSXSAVE.
  mov %eax, %cr4
  mov $0xc0000080, %ecx  // EFER: long mode, and SYSCALL.
  rdmsr
  or $0x101, %eax
  wrmsr
  mov $0x80000033, %eax
  mov %eax, %cr0
  ljmp $24, $long_mode

  .code64
long_mode:
  jmp *ELF_ENTRY

  .balign 8
gdt:  // None, 32-bit code, data, 64-bit code, and the stack segment that SYSCALL takes after it.
  .quad 0, 0x00cf9a000000ffff, 0x00cf92000000ffff, 0x00af9a000000ffff, 0x00cf92000000ffff
gdt_pointer:
  .word . - gdt - 1
  .long gdt

  .org 506
sectors:  // Filled in when the disk is made.
  .long 0
  .word 0xaa55
