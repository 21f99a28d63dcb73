package pooledmysql

import (
	"reflect"
	"testing"
	"time"
)

func TestEachKeyAndItsOptionSetTheSameThing(t *testing.T) {
	want := settings{
		Max: 2, Min: 1, IdleTTL: 3 * time.Second, MaxLifetime: 4 * time.Second,
		AcquireTimeout: 5 * time.Second, StallTimeout: 6 * time.Second, MaxWaiters: 7,
		ttlSet: true, lifetimeSet: true, stmtCache: 8, kill: false, name: "n", leakWarn: 9 * time.Second,
	}
	byKeys, byOptions := defaults(), defaults()
	if err := byKeys.takeParams(map[string]string{
		"poolMax": "2", "poolMin": "1", "poolIdleTTL": "3s", "poolMaxLifetime": "4s", "poolAcquireTimeout": "5s", "poolStallTimeout": "6s",
		"poolMaxWaiters": "7", "poolStmtCache": "8", "poolKill": "false", "poolName": "n", "poolLeakWarn": "9s",
	}); err != nil {
		t.Fatal(err)
	}
	if err := byOptions.apply([]Option{
		WithMax(2), WithMin(1), WithIdleTTL(3 * time.Second), WithMaxLifetime(4 * time.Second), WithAcquireTimeout(5 * time.Second),
		WithStallTimeout(6 * time.Second), WithMaxWaiters(7), WithStmtCache(8), WithKill(false), WithName("n"), WithLeakWarn(9 * time.Second),
	}); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(byKeys, want) || !reflect.DeepEqual(byOptions, want) {
		t.Errorf("by keys    %+v\nby options %+v\nwant       %+v", byKeys, byOptions, want)
	}
}
