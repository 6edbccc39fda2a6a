# This file stands in for common.mk of the GPU Computing SDK. A project names its sources and its
# program in variables, and then includes this file.

CUDA_INSTALL_PATH ?= $(CUDA_HOME)
NVCC := nvcc
LINK := $(CXX)
VERBOSE := $(if $(filter 1,$(verbose)),,@)

cudald_if = $(if $(filter 1,$($1)),$2,$3)
BINSUBDIR := $(call cudald_if,dbg,debug,release)
# The SDK's own folders lay outside the project.
BINDIR ?= bin
LIBDIR ?= lib
ROOTOBJDIR ?= obj
OBJDIR := $(ROOTOBJDIR)/$(BINSUBDIR)
TARGETDIR := $(if $(STATIC_LIB),$(LIBDIR),$(BINDIR)/$(BINSUBDIR))
TARGET := $(TARGETDIR)/$(strip $(or $(STATIC_LIB),$(EXECUTABLE)))

INCLUDES += -I.
COMMONFLAGS += $(INCLUDES) -DUNIX $(call cudald_if,dbg,-g -D_DEBUG,-O2)
CFLAGS += $(COMMONFLAGS) -fno-strict-aliasing
CXXFLAGS += $(COMMONFLAGS) -fno-strict-aliasing
NVCCFLAGS += $(COMMONFLAGS) -Xcompiler -fno-strict-aliasing $(CUDACCFLAGS)
NVCCFLAGS += $(call cudald_if,fastmath,-use_fast_math) $(addprefix -maxrregcount=,$(maxregisters))

LIB += $(call cudald_if,USEDRVAPI,-lcuda) $(call cudald_if,USECUDADYNLIB,-ldl -rdynamic)
LIB += $(call cudald_if,USEGLLIB,-lGL -lGLU -lX11 -lGLEW) $(call cudald_if,USEGLUT,-lglut)
LIB += $(call cudald_if,USECUFFT,-lcufft) $(call cudald_if,USECUBLAS,-lcublas)
LIB += $(call cudald_if,USECUSPARSE,-lcusparse) $(call cudald_if,USECURAND,-lcurand)
LIB += $(call cudald_if,USECUDPP,-lcudpp) -lcudart

# Every GPU of today has what the lists for single architectures asked for.
cudald_sources := $(CFILES) $(CCFILES) $(CUFILES) \
    $(foreach number,10 11 12 13 20 21 30,$(CUFILES_sm_$(number)))
OBJS += $(patsubst %,$(OBJDIR)/%.o,$(notdir $(filter %.c %.cpp %.cu,$(cudald_sources))))
CUBINS += $(patsubst %.cu,$(SRCDIR)data/%.cubin,$(notdir $(CUBINFILES)))
PTXBINS += $(patsubst %.cu,$(SRCDIR)data/%.ptx,$(notdir $(PTXFILES)))

$(TARGET): $(OBJS) $(CUBINS) $(PTXBINS)
	@mkdir -p $(@D)
	$(if $(STATIC_LIB),$(AR) rcs $@ $(OBJS),$(LINK) -o $@ $(OBJS) $(LINKFLAGS) $(LIB))

$(OBJDIR)/%.c.o: $(SRCDIR)%.c $(wildcard $(C_DEPS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(OBJDIR)/%.cpp.o: $(SRCDIR)%.cpp $(wildcard $(C_DEPS))
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

$(OBJDIR)/%.cu.o: $(SRCDIR)%.cu $(wildcard $(CU_DEPS))
	@mkdir -p $(@D)
	$(NVCC) $(GENCODE_ARCH) $(NVCCFLAGS) $(SMVERSIONFLAGS) -c $< -o $@

$(SRCDIR)data/%.cubin: $(SRCDIR)%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) $(SMVERSIONFLAGS) -cubin $< -o $@

$(SRCDIR)data/%.ptx: $(SRCDIR)%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) $(SMVERSIONFLAGS) -ptx $< -o $@

.PHONY: clean clobber
clean clobber:
	rm -f $(OBJS) $(CUBINS) $(PTXBINS) $(TARGET)
