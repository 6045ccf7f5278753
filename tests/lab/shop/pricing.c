// Built with symbols and frame pointers. Its time grows with the square of the basket's size.
__attribute__((noinline)) unsigned match_coupons(unsigned item, unsigned coupons)
{
    volatile unsigned best = item;
    for (unsigned i = 0; i < coupons; i++)
        best = best * 31 + i;
    return best;
}

unsigned price_basket(unsigned items)
{
    unsigned total = 0;
    for (unsigned i = 0; i < items; i++)
        total += match_coupons(i, items);
    return total;
}
