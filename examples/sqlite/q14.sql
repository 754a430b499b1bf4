-- One month's revenue from promoted parts, in hundredths of a cent.
SELECT sum(cents * (100 - discount))
FROM lineitem JOIN part USING (partkey)
WHERE shipped BETWEEN '1995-09-01' AND '1995-09-30' AND type LIKE 'PROMO%'
