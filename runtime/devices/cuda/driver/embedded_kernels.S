/* What nvcc made of kernels.cu, which the driver reads from here. */
    .section .rodata
    .balign 16
    .globl npu_cuda_kernels
    .hidden npu_cuda_kernels
npu_cuda_kernels:
    .incbin NPU_FATBIN
    .section .note.GNU-stack, "", %progbits
