package faults_test

import (
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// These promises change a server's settings, restart it or need two. They take
// turns on one pair, because a server takes seconds to start.
func TestOnAPairOfServers(t *testing.T) {
	promises := []struct {
		name string
		test func(t *testing.T, s, other *dbtest.Server)
	}{
		{"KillSparesTheSameIDOnAnotherServer", killSparesTheSameIDOnAnotherServer},
		{"KillFindsItsServerBehindABalancer", killFindsItsServerBehindABalancer},
		{"KillSparesTheSameIDAfterARestart", killSparesTheSameIDAfterARestart},
		{"RestartCostsNoCall", restartCostsNoCall},
		{"CallersQueueUnderTheLimitForEachUser", callersQueueUnderTheLimitForEachUser},
		{"CallersQueueUnderTheServersLimit", callersQueueUnderTheServersLimit},
		{"OneFailedWriteMovesThePoolToTheNewWriter", oneFailedWriteMovesThePoolToTheNewWriter},
		{"WritesRecoverWhenTheAddressMovesLate", writesRecoverWhenTheAddressMovesLate},
		{"TransactionIsNotReplayedOnTheNewWriter", transactionIsNotReplayedOnTheNewWriter},
		{"RejectReadOnlyHidesTheFailover", rejectReadOnlyHidesTheFailover},
		{"PoolForAReplicaDoesNotChurn", poolForAReplicaDoesNotChurn},
		{"OtherOptionsWithTheSameErrorDoNotChurn", otherOptionsWithTheSameErrorDoNotChurn},
	}
	dbtest.EachFlavour(t, func(t *testing.T, f dbtest.Flavour) {
		// MariaDB lets max_user_connections change only if it started with one.
		s := dbtest.Dedicated(t, f, "--max-user-connections=1000")
		other := s.Twin(t)
		for _, promise := range promises {
			t.Run(promise.name, func(t *testing.T) {
				for _, s := range []*dbtest.Server{s, other} {
					s.KillSessions(t)
					dbtest.Eventually(t, "earlier sessions end", func() bool { return s.Sessions(t) == 0 })
					createItems(t, s)
				}
				promise.test(t, s, other)
			})
		}
	})
}
