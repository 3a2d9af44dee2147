/// The names in memory::format_tag. The header has only macros, so C includes it too.
///
/// Letters give the dimensions from outermost to innermost, `a` being the first logical one. A capital marks a
/// dimension that is cut into blocks, and the blocks follow: aBcd16b keeps 16 channels innermost.
#pragma once

// clang-format off
#define ANYDNN_FORMAT_TAGS(X) \
  X(a) X(ab) X(ba) X(abc) X(acb) X(bac) X(bca) X(cab) X(cba) \
  X(abcd) X(abdc) X(acbd) X(acdb) X(adbc) X(adcb) X(bacd) X(bcda) X(cdab) X(cdba) X(dabc) X(dcab) \
  X(badc) X(bcad) X(bdac) X(bdca) X(cabd) X(cadb) X(cbad) X(cbda) X(dacb) X(dbac) X(dbca) X(dcba) X(abdfce) X(adefcb) \
  X(abcde) X(abced) X(abdec) X(acbde) X(acdeb) X(adecb) X(bacde) X(bcdea) X(cdeab) X(cdeba) X(decab) X(eabcd) \
  X(abcdef) X(abcdfe) X(abdefc) X(acbdef) X(defcab) X(abcdefg) X(abcdegf) X(abcdefgh) X(abcdefhg) \
  X(abcdefghi) X(abcdefgih) X(abcdefghij) X(abcdefghji) X(abcdefghijk) X(abcdefghikj) \
  X(abcdefghijkl) X(abcdefghijlk) \
  X(aBc4b) X(aBc8b) X(aBc16b) X(aBc32b) X(aBcd4b) X(aBcd8b) X(aBcd16b) X(aBcd32b) \
  X(aBcde4b) X(aBcde8b) X(aBcde16b) X(aBcde32b) \
  X(ABc16a16b) X(ABcd16a16b) X(ABcde16a16b) X(ABcd32a32b) X(ABcd8a8b) \
  X(ABc8b8a) X(ABcd8b8a) X(ABcde8b8a) X(ABc16b16a) X(ABcd16b16a) X(ABcde16b16a) X(ABcd4b16a4b) \
  X(Acdb8a) X(Acdb16a) X(Abcd16a) X(Abcde8a) X(Abcde16a) \
  X(aBCd16c16b) X(aBCde8c8b) X(aBCde16c16b) X(aBCde16b16c) X(aBCdef16c16b) X(Bcda4b)

#define ANYDNN_FORMAT_TAG_ALIASES(X) \
  X(x, a) X(nc, ab) X(cn, ba) X(tn, ab) X(nt, ba) X(tnc, abc) X(ntc, bac) \
  X(ncw, abc) X(nwc, acb) X(nchw, abcd) X(nhwc, acdb) X(chwn, bcda) X(ncdhw, abcde) X(ndhwc, acdeb) \
  X(oi, ab) X(io, ba) X(oiw, abc) X(owi, acb) X(wio, cba) X(iwo, bca) \
  X(oihw, abcd) X(ohwi, acdb) X(hwio, cdba) X(ihwo, bcda) X(iohw, bacd) \
  X(oidhw, abcde) X(odhwi, acdeb) X(dhwio, cdeba) X(iodhw, bacde) X(idhwo, bcdea) \
  X(goiw, abcd) X(gowi, abdc) X(wigo, dcab) X(goihw, abcde) X(gohwi, abdec) X(hwigo, decab) X(giohw, acbde) \
  X(goidhw, abcdef) X(godhwi, abdefc) X(giodhw, acbdef) X(dhwigo, defcab) \
  X(nCw4c, aBc4b) X(nCw8c, aBc8b) X(nCw16c, aBc16b) X(nCw32c, aBc32b) \
  X(nChw4c, aBcd4b) X(nChw8c, aBcd8b) X(nChw16c, aBcd16b) X(nChw32c, aBcd32b) \
  X(nCdhw4c, aBcde4b) X(nCdhw8c, aBcde8b) X(nCdhw16c, aBcde16b) X(nCdhw32c, aBcde32b) \
  X(NCw16n16c, ABc16a16b) X(NChw16n16c, ABcd16a16b) X(NCdhw16n16c, ABcde16a16b) X(NChw32n32c, ABcd32a32b) \
  X(OIw8i8o, ABc8b8a) X(OIhw8i8o, ABcd8b8a) X(OIdhw8i8o, ABcde8b8a) X(OIhw8o8i, ABcd8a8b) \
  X(OIw16i16o, ABc16b16a) X(OIhw16i16o, ABcd16b16a) X(OIdhw16i16o, ABcde16b16a) X(OIhw16o16i, ABcd16a16b) \
  X(OIhw4i16o4i, ABcd4b16a4b) X(Ohwi8o, Acdb8a) X(Ohwi16o, Acdb16a) X(Oihw16o, Abcd16a) \
  X(Goihw8g, Abcde8a) X(Goihw16g, Abcde16a) X(gOIw16i16o, aBCd16c16b) X(gOIhw8i8o, aBCde8c8b) \
  X(gOIhw16i16o, aBCde16c16b) X(gOIhw16o16i, aBCde16b16c) X(gOIdhw16i16o, aBCdef16c16b) \
  X(CHWN4, Bcda4b) X(Chwn4c, Bcda4b) X(Ihwo4i, Bcda4b)
// clang-format on
