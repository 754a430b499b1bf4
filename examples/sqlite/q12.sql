-- The urgent items that left in time and came late, by mail or ship, in one year.
SELECT count(*)
FROM lineitem JOIN orders USING (orderkey)
WHERE mode IN ('MAIL', 'SHIP') AND shipped < promised AND promised < received
  AND received BETWEEN '1994-01-01' AND '1994-12-31' AND priority IN ('1-URGENT', '2-HIGH')
