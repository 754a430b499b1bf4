-- The discounts given on small orders in one year, in hundredths of a cent.
SELECT sum(cents * discount)
FROM lineitem
WHERE shipped BETWEEN '1994-01-01' AND '1994-12-31' AND discount BETWEEN 5 AND 7 AND quantity < 24
