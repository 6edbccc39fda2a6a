fermi: main.cu
	nvcc -arch=sm_20 main.cu -o fermi
