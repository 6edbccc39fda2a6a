typedef texture<uchar4, 1, cudaReadModeNormalizedFloat> Colours;
template <class T> struct Traits { typedef texture<T, cudaTextureType3D> Volume; };

namespace scene {
static Colours colours;
}

/* CUDA 11.8 takes this only with -rdc. */
#if CUDART_VERSION != 11080
extern texture<float, 2> image;
#endif
